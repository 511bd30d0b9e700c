"""Does a model answer a published set's questions right, and does a decoder help it?"""
