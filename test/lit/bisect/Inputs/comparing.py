"""Pairs of kernels that a pass may turn one into the other, and pairs that it may not. Each pair is
given to tt-bisect as a log of one pass. Prints those that it judges otherwise."""

import json
import subprocess

TYPES = {"F": "f32", "I": "i32", "B": "i1", "H": "f16", "P": "!tt.ptr<f32>"}
START = """%r = tt.make_range {start = 0 : i32, end = 256 : i32} : $I
%k0 = arith.constant dense<0> : $I
%k1 = arith.constant dense<1> : $I
%k200 = arith.constant dense<200> : $I
%k255 = arith.constant dense<255> : $I
%zero = arith.constant dense<0.0> : $F
%one = arith.constant dense<1.0> : $F
%back = arith.subi %k255, %r : $I
%mask = arith.cmpi slt, %r, %k200 : $I
%xs = tt.splat %x : !tt.ptr<f32> -> $P
%ys = tt.splat %y : !tt.ptr<f32> -> $P
%pa = tt.addptr %xs, %r : $P, $I
%pb = tt.addptr %xs, %back : $P, $I
%to = tt.addptr %ys, %r : $P, $I
%a = tt.load %pa : $P
%b = tt.load %pb : $P
"""


def total(source):
    return f"""%s = "tt.reduce"({source}) <{{axis = 0 : i32}}> ({{
^bb0(%u: f32, %w: f32):
%t = arith.addf %u, %w : f32
tt.reduce.return %t : f32
}}) : ($F) -> f32
%v = tt.splat %s : f32 -> $F"""


def dot(precision, left="%a"):
    return f"""%m = tt.reshape {left} : $F -> $M
%n = tt.reshape %b : $F -> $M
%c = tt.reshape %zero : $F -> $M
%d = tt.dot %m, %n, %c, inputPrecision = {precision} : $M * $M -> $M
%v = tt.reshape %d : $M -> $F"""


def then(body, more):
    return body.replace("%v =", "%e =") + "\n" + more


def huge_total(period):
    terms = f"""%up = arith.constant dense<2.0e38> : $F
%down = arith.negf %up : $F
%bit = arith.constant dense<{period}> : $I
%i = arith.andi %r, %bit : $I
%is_up = arith.cmpi eq, %i, %k0 : $I
%h = arith.select %is_up, %up, %down : $B, $F
"""
    return then(terms + total("%h"), "%v = arith.select %mask, %a, %e : $B, $F")


def scatter(values, op="tt.store %ys, {} : $P"):
    return op.format(values) + "\n// no store"


ADD = "%old = tt.atomic_rmw fadd, relaxed, gpu, %ys, {} : ($P, $F) -> $F"
SHUFFLED = "%q = tt.gather %a[%r] {axis = 0 : i32} : ($F, $I) -> $F\n"
SHUFFLED += "%h = tt.reshape %q allow_reorder : $F -> $F\n"
ROTATED = "%i = arith.addi %r, %k1 : $I\n%j = arith.andi %i, %k255 : $I\n"
ROTATED += "%h = tt.gather %a[%j] {axis = 0 : i32} : ($F, $I) -> $F\n"
WITHOUT_ONE = "%keep = arith.cmpi ne, %r, %k200 : $I\n%h = arith.select %keep, %a, %zero : $B, $F\n"
UNFUSED = "%p = arith.mulf %a, %b : $F\n%v = arith.addf %p, %a : $F"
FUSED = "%v = math.fma %a, %b, %a : $F"
TO_HALF = "%g = arith.truncf %e : $F to $H\n%v = arith.extf %g : $H to $F"
IS_ROUNDED = "%z = arith.cmpf oeq, %e, %f : $F\n%v = arith.select %z, %one, %zero : $B, $F"
BOTH = "%o = arith.mulf %a, %b : $F\n%f = arith.addf %o, %a : $F\n"
QUOTIENT = "%n = arith.andi %r, %k1 : $I\n{}\n%v = arith.sitofp %q : $I to $F"
SHIFT = "%n = arith.andi %r, %k200 : $I\n{}\n%v = arith.sitofp %q : $I to $F"
BY_RECIPROCAL = "%i = arith.divf %one, %b : $F\n%v = arith.mulf %a, %i : $F"
MASKED = "%v = tt.load %pa, %mask{} : $P"
BRANCH = """%l = tt.load %x, %never{} : !tt.ptr<f32>
%nought = arith.constant 0.0 : f32
%c = arith.cmpf oeq, %l, %nought : f32
%w = scf.if %c -> $F {{
scf.yield %a : $F
}} else {{
scf.yield %b : $F
}}
%v = arith.select %mask, %a, %w : $B, $F"""

ALLOWED = {
    "fusing": (UNFUSED, FUSED),
    "fusing, then rounding": (then(UNFUSED, TO_HALF), then(FUSED, TO_HALF)),
    "fusing, then comparing": (BOTH + then(UNFUSED, IS_ROUNDED), BOTH + then(FUSED, IS_ROUNDED)),
    "reordering a sum": (total("%a"), ROTATED + total("%h")),
    "reordering a sum until it overflows": (huge_total(1), huge_total(2)),
    "more than tf32": (dot("tf32"), dot("ieee")),
    "approximating a quotient": ("%v = arith.divf %a, %b : $F", BY_RECIPROCAL),
    "filling masked lanes": (MASKED.format(""), MASKED.format(", %one")),
    "branching on a masked lane": (BRANCH.format(""), BRANCH.format(", %half")),
    "dividing by zero": (
        QUOTIENT.format("%q = arith.divsi %r, %n : $I"),
        QUOTIENT.format("%q = arith.addi %r, %k0 : $I"),
    ),
    "shifting too far": (
        SHIFT.format("%q = arith.shli %k1, %n : $I"),
        SHIFT.format("%u = arith.constant dense<31> : $I\n%w = arith.andi %n, %u : $I\n"
                     "%q = arith.shli %k1, %w : $I"),
    ),
    "reordering": (SHUFFLED + "%v = arith.addf %h, %one : $F", "%v = arith.addf %b, %one : $F"),
    "reordering atomics": (scatter("%a", ADD), ROTATED + scatter("%h", ADD)),
}  # fmt: skip
FORBIDDEN = {
    "unfusing": (FUSED, UNFUSED),
    "reassociating": (
        "%s = arith.addf %a, %one : $F\n%v = arith.addf %s, %b : $F",
        "%s = arith.addf %a, %b : $F\n%v = arith.addf %s, %one : $F",
    ),
    "losing the sign of zero": ("%v = arith.negf %zero : $F", "%v = arith.subf %zero, %zero : $F"),
    "dropping a term of a sum": (total("%a"), WITHOUT_ONE + total("%h")),
    "dropping a term of a reordered sum": (SHUFFLED + total("%h"), WITHOUT_ONE + total("%h")),
    "dropping a term of a tf32 dot": (dot("tf32"), WITHOUT_ONE + dot("tf32", "%h")),
    "dropping an atomic term": (scatter("%a", ADD), WITHOUT_ONE + scatter("%h", ADD)),
    "tf32 for ieee": (dot("ieee"), dot("tf32")),
    "approximating a precise quotient": ("%v = tt.precise_divf %a, %b : $F", BY_RECIPROCAL),
    "another fill": (MASKED.format(", %zero"), MASKED.format(", %one")),
    "other elements": (
        SHUFFLED + "%v = arith.addf %h, %one : $F",
        WITHOUT_ONE + "%v = arith.addf %h, %one : $F",
    ),
}
UNJUDGED = {"racing stores": (scatter("%a"), scatter("%b"))}


def dump(when, body):
    text = START + body + ("" if "no store" in body else "\ntt.store %to, %v : $P")
    text = text.replace("$M", "tensor<16x16xf32>")
    for letter, element in TYPES.items():
        text = text.replace(f"${letter}", f"tensor<256x{element}>")
    lines = [
        "tt.func public @pair(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>) {",
        "%never = arith.constant false",
        "%half = arith.constant 0.5 : f32",
        *text.splitlines(),
        "tt.return",
        "}",
    ]
    indented = "".join(f"  {line}\n" for line in lines)
    return f"// -----// IR Dump {when} Change (change) //----- //\nmodule {{\n{indented}}}\n"


for pairs, wanted in ((ALLOWED, "good"), (FORBIDDEN, "wrong answer"), (UNJUDGED, "skipped")):
    for name, (before, after) in pairs.items():
        log = dump("Before", before) + dump("After", after)
        command = ["tt-bisect", "--dump-log", "-", "--json"]
        done = subprocess.run(command, input=log, capture_output=True, text=True)
        (found,) = json.loads(done.stdout)["passes"]
        if found["verdict"] != wanted or (wanted == "skipped" and "undefined" not in done.stderr):
            print(name, done.stderr)
