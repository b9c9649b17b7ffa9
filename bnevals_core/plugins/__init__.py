"""The contracts that plugins are written against, and the loader that finds them."""

from bnevals_core.model import requests as requests
