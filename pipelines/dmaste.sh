#!/usr/bin/env bash
# Triplet F1 on DMASTE, trained on its four training files alone. Arguments go to `absa fit`, as in
#   pipelines/dmaste.sh --layers 9 --control shuffled
#   pipelines/dmaste.sh --encoder FacebookAI/roberta-base
set -euo pipefail

kge=$(kgembed train wordnet-sentiment --dim 64)
model=$(absa fit dmaste-{electronics,fashion,home,beauty}-train --valid=dmaste-{electronics,fashion,home,beauty}-dev \
    --kge "$kge" --views context,knowledge --lessons 0 --exact-phrases --epochs 3 --no-onnx "$@")
for domain in electronics fashion home beauty book grocery pet toy; do
    echo "$domain $(absa evaluate "$model" "dmaste-$domain-test" --json | tr -d ' \n')"
done
