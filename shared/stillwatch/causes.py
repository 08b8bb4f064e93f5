"""Saying in words why a library's call failed."""


def root_cause(error: BaseException) -> str:
    """The first line of the deepest exception in the chain that has a message.

    Libraries wrap a refused connection or a full disk in exceptions of their own, whose messages
    are often vague or empty.
    """
    message = str(error).strip().partition("\n")[0]
    # An implicit `__context__` may be unrelated, so it is the last resort.
    deeper = error.__cause__ or (None if message else error.__context__)
    return (deeper and root_cause(deeper)) or message
