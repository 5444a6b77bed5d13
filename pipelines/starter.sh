#!/usr/bin/env bash
# Trains a starter, and packs it into the package. Further arguments go to `absa fit`.
#   pipelines/starter.sh
#   pipelines/starter.sh multilingual
set -euo pipefail

shipped=$(dirname "$0")/../absa/training/starter/shipped
if [ "${1-}" = multilingual ]; then
    shift
    shipped+=-multilingual
    # WordNet's vectors would reach only the English words, so this one has no graph.
    own=(written-languages --encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 --views context)
else
    kge=$(kgembed train wordnet --model distmult --dim 64)
    own=(huliu-completed --encoder intfloat/e5-small-v2 --layers 9 --views context,knowledge --kge "$kge")
fi

# No test file is trained on, and DMASTE's pets and toys are held aside whole. MAMS shares sentences with SemEval.
model=$(absa fit dmaste-{electronics,fashion,home,beauty}-train dmaste-{fashion,book,grocery}-dev written \
    mams-train "${own[@]}" --valid={dmaste-{pet,toy}-dev,mams-valid} \
    --exclude={laptop14,restaurant14,restaurant15,restaurant16}-{train,test} \
    --epochs 3 --learning-rate 2e-4 --neutral-weight 0.5 "$@")

absa pack "$model" --out "$shipped" --force
