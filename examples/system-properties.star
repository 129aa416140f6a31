# The JVM's system properties, or those whose names contain some text.
#
#   heapscan script system-properties.star SNAPSHOT [TEXT]

wanted = args[0] if args else ""
for name, text in properties().items():
    if wanted in name:
        emit(name = name, value = text)
