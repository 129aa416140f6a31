# Classes that several loaders define: the sign of a redeployment that left the
# old application behind, and the cause of "X cannot be cast to X".
#
#   heapscan script duplicate-classes.star SNAPSHOT

copies = {}
for row in classes(duplicates = True):
    copies.setdefault(row["class"], []).append(row)

for name, rows in sorted(copies.items(), key = lambda item: -len(item[1])):
    emit(
        copies = len(rows),
        instances = sum([row.count for row in rows]),
        class_ = name,
        loaders = [object(row.loader) for row in rows],
    )
