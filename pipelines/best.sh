#!/usr/bin/env bash
# The most accurate models for SemEval-2014, and their scores. Each trains on both of its domains.
set -euo pipefail

kge=$(kgembed train wordnet-sentiment --dim 64)
both=({laptop14,restaurant14}-train)
short=(--exclude={laptop14,restaurant14}-test --epochs 3 --batch-size 32 --no-onnx)

# A tenth of each domain validates the first model.
valid=$(mktemp)
trap 'rm "$valid"' EXIT
python "$(dirname "$0")/hold_out.py" "${both[@]}" >"$valid"

score() {
    for data in "${@:2}"; do
        echo "== $1 on $data"
        absa evaluate "$1" "$data"
    done
}

modern=$(absa fit "${both[@]}" "${short[@]}" --valid "$valid" --kge "$kge" --encoder answerdotai/ModernBERT-large \
    --no-tagger --learning-rate 3e-5 --head-learning-rate 1e-3 --joining 0.3)
score "$modern" {laptop14,restaurant14}-test

# MAMS shares sentences with SemEval's training files too, and some of those choose the next model's epoch.
mams=$(absa fit mams-train --valid mams-valid "${short[@]}" --exclude={mams-test,laptop14-train,restaurant14-train} \
    --kge "$kge" --encoder FacebookAI/roberta-base --no-tagger --attention published)
score "$mams" mams-test

roberta=$(absa fit "${both[@]}" "${short[@]}" --exclude mams-test --from "$mams" --rehearsal 0 --learning-rate 2e-5 --joining 0.3)
score "$roberta" {laptop14,restaurant14}-test arts-{laptop,restaurant}
