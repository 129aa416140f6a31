# The maps with the most entries, with a few of their keys and what holds them.
#
#   heapscan script largest-maps.star SNAPSHOT [HOW_MANY]

MAP_CLASSES = [
    "java.util.HashMap",
    "java.util.Hashtable",
    "java.util.TreeMap",
    "java.util.WeakHashMap",
    "java.util.concurrent.ConcurrentHashMap",
]

def holder(map):
    """Names the nearest object on the way to a root; for a static field, that is its class."""
    chain = path(map)
    if len(chain) < 2:
        return None
    return value(chain[-2]) if is_a(chain[-2], "java.lang.Class") else class_name(chain[-2])

maps = objects()
for name in MAP_CLASSES:
    if has_class(name):
        maps |= instances(name)

for map in maps.largest("len(self) if type(self) == 'map' else None", int(args[0]) if args else 10):
    emit(
        address = address(map),
        entries = len(map),
        retained = retained(map),
        class_ = class_name(map),
        holder = holder(map),
        keys = map.keys(3),
    )
