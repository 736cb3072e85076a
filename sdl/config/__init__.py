"""From positioned HOCON values to typed, frozen objects."""
