#!/usr/bin/env bash
# Trains the starter, and packs it into the package. Further arguments go to `absa fit`.
set -euo pipefail

kge=$(kgembed train wordnet --model distmult --dim 64)

# No test file is trained on, and DMASTE's pets and toys are held aside whole. MAMS shares sentences with SemEval.
model=$(absa fit dmaste-{electronics,fashion,home,beauty}-train dmaste-{fashion,book,grocery}-dev written \
    mams-train huliu-completed --valid={dmaste-{pet,toy}-dev,mams-valid} \
    --exclude={laptop14,restaurant14,restaurant15,restaurant16}-{train,test} \
    --kge "$kge" --encoder intfloat/e5-small-v2 --layers 9 --views context,knowledge \
    --epochs 3 --learning-rate 2e-4 --neutral-weight 0.5 "$@")

absa pack "$model" --out "$(dirname "$0")/../absa/training/starter/shipped" --force
