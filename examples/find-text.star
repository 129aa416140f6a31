# The strings that match a regular expression, with the fields that hold them.
# It shows whether a password or a token stays in memory, and where.
#
#   heapscan script find-text.star SNAPSHOT PATTERN

def holders(text):
    names = set()
    for holder in referrers(text):
        is_class = is_a(holder, "java.lang.Class")
        owner = value(holder) if is_class else class_name(holder)
        held = fields(statics(holder) if is_class else holder)
        names |= set([owner + "." + name for name in held if held[name] == value(text)] or [owner])
    return sorted(names)

for text in instances("java.lang.String").where("matches(self, %r)" % args[0]):
    emit(address = address(text), text = text, reachability = reachability(text), held_by = holders(text))
