Files = dict[str, bytes]


def pack(task, settings, run): ...
