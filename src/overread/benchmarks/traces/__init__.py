"""Does a model misread the image, misremember medicine, or join the two badly?"""
