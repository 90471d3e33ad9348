"""From a file of embeddings to a probe in PyTorch: probe.py [PATH-OF-descend]

The pixels of scikit-learn's digits stand in for embeddings. It writes to the current folder.
"""

import subprocess
import sys

import torch
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_digits

descend = sys.argv[1] if len(sys.argv) > 1 else "descend"

pixels, digits = load_digits(return_X_y=True)
x, y = torch.tensor(pixels).bfloat16().contiguous(), torch.tensor(digits)
save_file({"x": x[:1400], "y": y[:1400]}, "train.safetensors")

for command in (
    "train train.safetensors:x --labels train.safetensors:y -o probe.json",
    "export probe.json -o probe.safetensors",
):
    subprocess.run([descend, *command.split()], check=True)

probe = torch.nn.Linear(64, 10)
probe.load_state_dict(load_file("probe.safetensors"))
right = probe(x[1400:].float()).argmax(dim=1) == y[1400:]
print(f"held-out accuracy in PyTorch: {right.float().mean():.3f}")
