"""Episodes: which pictures to draw, and the pipeline that reads them."""
