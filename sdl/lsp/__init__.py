"""The language server: a front that shows what validation knows, in an editor."""
