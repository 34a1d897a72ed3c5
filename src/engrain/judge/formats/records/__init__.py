"""Problems as the records of a data set."""
