"""Families built from other families."""

FAMILIES = {
    "hurdle": "composed.zeros:Hurdle",
    "inflated_beta": "composed.inflated_beta:InflatedBeta",
    "mixture": "composed.mixture:MixtureFamily",
    "zero_adjusted": "composed.zeros:ZeroAdjusted",
    "zero_inflated": "composed.zeros:ZeroInflated",
}
SYNONYMS = {
    "hurdle": ["ZAP", "ZANBI", "ZABI", "ziplss"],
    "inflated_beta": ["BEINF", "BEINF0", "BEINF1", "zoib"],
    "mixture": ["gamlssMX"],
    "zero_adjusted": ["ZAGA", "ZAIG"],
    "zero_inflated": ["ZIP", "ZINBI", "ZIBI", "ZIPIG"],
}
