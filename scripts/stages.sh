# Sourced by the scripts that run in stages.

# `stage NAME COMMAND...` runs the command and prints its time, which it also adds to the file that
# KERNSMITH_STAGE_TIMES names. Under `set -e` a failure ends the script, below the stage's heading.
stage() {
    local start=$SECONDS
    echo "== $1"
    "${@:2}"
    printf '== %4d s  %s\n' $((SECONDS - start)) "$1" | tee -a "${KERNSMITH_STAGE_TIMES:-/dev/null}"
}

# Uses the reference data beside the checkout, if it is there.
find_corpus() {
    if [[ -d ../shared/data ]]; then
        KERNSMITH_CORPUS=$(cd ../shared/data && pwd)
        export KERNSMITH_CORPUS
    fi
}
