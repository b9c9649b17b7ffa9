"""The steps of extraction. They compare strings only: on the host a reply is never parsed as HTML."""
