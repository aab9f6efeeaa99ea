"""The networks' gradients in closed form, for training on a processor.

On networks this small, torch spends four fifths of a step between its operations. The modules remain the definition:
they predict, they train on a GPU, and the tests hold these gradients to theirs.
"""
