"""Makes clang's code touch the bytes that g++'s does. This works on its LLVM text, before the hooks go in."""

import re

_VECTOR = r"<(?P<count>\d+) x (?P<element>\w+)>"
_POINTER = r"(?:ptr|<[^>]+>\*) %[\w.]+"  # before clang 15, a pointer has a type
_LOAD = re.compile(rf"  (?P<name>%[\w.]+) = load (?P<type>{_VECTOR}), (?P<pointer>{_POINTER}), align (?P<align>\d+)")
_WIDE = re.compile(
    rf"  (?:%[\w.]+ = (?P<load>load)|store) {_VECTOR}.*?, (?P<pointer>{_POINTER}), align \d+(?P<rest>.*)"
)
_LANE = re.compile(r"  (%[\w.]+) = (extract|insert)element <[^>]+> (%[\w.]+), (?:(\w+ \S+), )?(i\d+ [^,]+)(.*)")
_FLOAT_COMPARISON = re.compile(r"  %[\w.]+ = fcmp (?:\w+ )+(float|half) (\S+), ([^\s,]+)(.*)")
_BYTES = {"half": 2, "float": 4, "double": 8, "i8": 1, "i16": 2, "i32": 4, "i64": 8}


def by_lane(text: str) -> str:
    """One element of a vector is loaded or stored alone, and a vector too wide for the hooks is still logged."""
    lines, loads = text.split("\n"), dict[str, tuple[int, re.Match[str]]]()
    for number, line in enumerate(lines):
        if line.startswith("define "):
            loads.clear()
        elif load := _LOAD.match(line):
            loads[load["name"]] = number, load
        elif (lane := _LANE.match(line)) and lane[3] in loads:
            name, verb, vector, value, index, rest = lane.groups()
            at, load = loads[vector]
            stores_back = f"  store {load['type']} {name}, {load['pointer']},"
            if verb == "insert" and not lines[number + 1].startswith(stores_back):
                continue
            del loads[vector]
            element, align = load["element"], min(int(load["align"]), _BYTES.get(load["element"], 1))
            pointer = "ptr" if load["pointer"].startswith("ptr") else f"{element}*"
            address = f"getelementptr {element}, {pointer} {vector}, {index}"
            lines[at] = f"  {vector} = bitcast {load['pointer']} to {pointer}"  # numbered values must stay in order
            tail = f"align {align}{rest}"
            if verb == "insert":
                lines[number : number + 2] = f"  {name} = {address}", f"  store {value}, {pointer} {name}, {tail}"
            else:
                lane_at = f"%lane.{number}"
                lines[number] = f"  {lane_at} = {address}\n  {name} = load {element}, {pointer} {lane_at}, {tail}"
    plain = "ptr" if re.search(r"= alloca ptr,", text) else "i8*"
    logged = (_logged(line, f"%wide.{number}", plain) for number, line in enumerate(lines))
    hooked = (_compared(line, f"%compared.{number}") for number, line in enumerate(logged))
    declared = [
        f"declare void @vertex_wide({plain}, i64, i1)",
        "declare void @__sanitizer_cov_trace_cmpf(float, float)",
    ]
    return "\n".join([*hooked, *declared, ""])


def _compared(line: str, name: str) -> str:
    """clang has no hook of its own for floats."""
    if not (found := _FLOAT_COMPARISON.match(line)):
        return line
    kind, where, lines = found[1], "".join(re.findall(r", !dbg !\d+", found[4])), []
    for side in (2, 3):
        lines.append(f"  {name}.{side} = {'fpext' if kind == 'half' else 'bitcast'} {kind} {found[side]} to float")
    return "\n".join([*lines, f"  call void @__sanitizer_cov_trace_cmpf(float {name}.2, float {name}.3){where}", line])


def _logged(line: str, name: str, plain: str) -> str:
    wide = _WIDE.match(line)
    if not wide or (size := int(wide["count"]) * _BYTES.get(wide["element"], 0)) <= 16:
        return line
    where = "".join(re.findall(r", !dbg !\d+", wide["rest"]))
    call = f"call void @vertex_wide({plain} {name}, i64 {size}, i1 zeroext {int(not wide['load'])}){where}"
    return f"  {name} = bitcast {wide['pointer']} to {plain}\n  {call}\n{line}"
