"""The positions of MAMS's sentences that are also in a SemEval file, for training or for testing.

The starter leaves them out, so that its scores there mean something. The files are pinned by their
hashes, so the positions hold, and a user's build needs no SemEval file. A test finds them again.
"""

IN_SEMEVAL = {
    "train": {
        75, 81, 100, 117, 231, 237, 409, 423, 478, 484, 486, 518, 526, 632, 656, 658, 665, 666, 682, 712,
        771, 791, 828, 870, 957, 1031, 1036, 1119, 1151, 1157, 1191, 1258, 1273, 1295, 1305, 1511, 1625,
        1627, 1648, 1796, 1893, 1903, 2033, 2039, 2049, 2053, 2057, 2062, 2116, 2172, 2230, 2248, 2256,
        2268, 2274, 2324, 2446, 2454, 2481, 2511, 2613, 2614, 2691, 2725, 2737, 2828, 3061, 3185, 3232,
        3276, 3305, 3387, 3402, 3417, 3475, 3488, 3559, 3644, 3683, 3782, 3849, 3895, 3913, 3926, 3957,
        3973, 4017, 4041, 4092, 4130, 4239, 4272,
    },
    "valid": {4, 40, 95, 280, 340, 474, 488},
}  # fmt: skip
