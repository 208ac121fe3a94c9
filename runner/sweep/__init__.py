"""The coordinator: propose, execute, record. It never imports TensorFlow."""
