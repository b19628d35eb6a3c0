"""Print gpt2_logits.jsonl: some of the logits that transformers gives after each prompt.

Needs torch and transformers. They are large, so the tests read the stored file instead.
"""

import json

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "openai-community/gpt2"
PROMPTS = ("The", "The sky is", "def add(a, b):\n", "Der schnelle braune Fuchs springt. " * 12)


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float64).eval()
    for prompt in PROMPTS:
        with torch.no_grad():
            logits = model(**tokenizer(prompt, return_tensors="pt")).logits[0, -1]
        tokens = [*logits.topk(8).indices.tolist(), *range(0, len(logits), 3141)]
        sample = {token: round(logits[token].item(), 5) for token in tokens}
        print(json.dumps({"prompt": prompt, "logits": sample}))


if __name__ == "__main__":
    main()
