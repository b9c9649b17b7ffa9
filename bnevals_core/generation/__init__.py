"""From a case to a model's reply: the prompt, HTTP, retries and the tool loop."""
