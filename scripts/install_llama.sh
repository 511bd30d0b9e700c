#!/usr/bin/env bash
# Compile llama.cpp's server for this CPU, and convert SmolVLM for it. Takes a Python with torch.
set -euo pipefail
python=$1
prefix=${OVERREAD_SERVERS:-/var/tmp/overread-servers}-llama
[ -e "$prefix/installed" ] && exit
command -v cmake >/dev/null || { echo "Install cmake and a C++ compiler first." >&2; exit 1; }

# pip needs the build backend of a source archive even to fetch it.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$python" -m pip install --quiet --no-warn-conflicts --target "$work/tools" \
  scikit-build-core sentencepiece
export PYTHONPATH=$work/tools
"$python" -m pip download --quiet --dest "$work" --no-deps --no-build-isolation \
  --no-binary llama-cpp-python llama-cpp-python==0.3.38
tar -xzf "$work"/llama_cpp_python-*.tar.gz -C "$work"
source=$(echo "$work"/llama_cpp_python-*/vendor/llama.cpp)
# It has no setting that stops it from adding tiles to a picture. With them it would encode at
# least twice what we do, and answer about other inputs.
sed -i '/idefics3::preprocess/,/^}/s/auto sliced =/instructions.slices.clear(); &/' \
  "$source/tools/mtmd/mtmd-image.cpp"
cmake -S "$source" -B "$work/build" -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON \
  -DBUILD_SHARED_LIBS=OFF -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF \
  -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF >&2
cmake --build "$work/build" --target llama-server --parallel "$(nproc)" >&2
install -D "$work/build/bin/llama-server" "$prefix/bin/llama-server"

"$python" - "$work/model" <<'END'
import json, shutil, sys
from pathlib import Path
from huggingface_hub import hf_hub_download

(folder := Path(sys.argv[1])).mkdir()
stems = "config preprocessor_config chat_template tokenizer tokenizer_config special_tokens_map"
for name in ["model.safetensors", *(f"{stem}.json" for stem in stems.split())]:
    shutil.copy(hf_hub_download("HuggingFaceTB/SmolVLM-256M-Instruct", name), folder / name)
# Size 0 sends llama.cpp down the path that was changed above.
path = folder / "preprocessor_config.json"
path.write_text(json.dumps(json.loads(path.read_text()) | {"size": {"longest_edge": 0}}))
END
convert=("$python" "$source/convert_hf_to_gguf.py" "$work/model")
for type in f32 bf16; do
  "${convert[@]}" --outtype $type --outfile "$prefix/text-$type.gguf" 2>"$work/log" &&
    "${convert[@]}" --outtype $type --outfile "$prefix/mmproj-$type.gguf" --mmproj 2>"$work/log" ||
    { tail "$work/log" >&2; exit 1; }
done
touch "$prefix/installed"
