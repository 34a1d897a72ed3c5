def double(n):
    """Twice n.

    >>> double(4)
    8
    """
