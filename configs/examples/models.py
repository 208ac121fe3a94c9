"""A builder gets the shape of one row, the output width, and each parameter that it names."""

import keras


def convolutional(input_shape, outputs, units):
    inputs = keras.Input(input_shape)
    hidden = keras.layers.Conv1D(units, 5, activation="relu")(inputs)
    hidden = keras.layers.GlobalAveragePooling1D()(hidden)
    return keras.Model(inputs, keras.layers.Dense(outputs)(hidden))


def recurrent(input_shape, outputs, units):
    return keras.Sequential([keras.Input(input_shape), keras.layers.LSTM(units), keras.layers.Dense(outputs)])
