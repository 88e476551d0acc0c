"""How dice and pools show themselves."""


class ShowsDie:
    """The display methods of a die."""


class ShowsPool:
    """The display methods of a pool."""
