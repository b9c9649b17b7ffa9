"""From a case to a model's answer: the prompt, the providers' contract, the tool loop and extraction."""
