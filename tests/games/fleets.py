"""Two large battles, for the tests and the benchmark."""

FIFTEEN = (
    "7 fighters, 2 destroyers, carrier, 2 cruisers, 2 dreadnoughts, war sun",
    "6 fighters, 2 destroyers, carrier, 2 cruisers, 4 dreadnoughts",
)
TWENTY_FIVE = (
    "10 fighters, 4 destroyers, 2 carriers, 4 cruisers, 4 dreadnoughts, war sun",
    "12 fighters, 3 destroyers, 2 carriers, 3 cruisers, 3 dreadnoughts, 2 war suns",
)
