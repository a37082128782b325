def squash(hidden):
    return hidden.tanh()
