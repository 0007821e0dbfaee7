"""Turns data sets, as people hold them, into what `am3_tf.train` reads."""
