"""The function words of English and Chinese, which term extraction excludes or penalizes."""

_ENGLISH = """
a an the this that these those each every either neither some any no all both such other another much many more most
i me my we us our you your he him his she her it its they them their who whom whose which what there here
am is are was were be been being do does did have has had can could may might must shall should will would cannot
i'm i've i'll i'd we're we've we'll you're you've you'll it's that's there's let's
isn't aren't wasn't weren't don't doesn't didn't haven't hasn't can't couldn't won't wouldn't shouldn't
about above after against among as at before below between by during for from in into of on onto per since than through
to under until upon via with within without and or but nor so if because although though while whether unless when
where why how then not also only just very too please yes
"""
_CHINESE = """
的 吗 呢 啊 呀 哦 啦 我 你 您 这 该 此 请 很 是 也 又 我们 你们 他们 她们 它们 咱们 自己 这个 那个 这些 那些 这样
那样 这种 那种 这里 那里 这是 如何 一些 一种 每个 其他 以及 或者 并且 而且 但是 可是 不过 因为 所以 因此 如果
虽然 然后 还是 就是 不是 可以 能够 应该 必须 已经 正在 非常 对于 关于 通过 根据 由于 为了 之间 之后 之前
"""
_AMBIGUOUS_CHINESE = """
了 着 吧 在 和 与 或 及 而 但 都 就 还 太 更 最 把 被 将 从 对 向 给 让 为 以 于 等 其 他 她 它 那 们 不 中 时
一个 什么 怎么 所有 没有 比较 以下 以上
"""

FUNCTION_WORDS = frozenset((_ENGLISH + _CHINESE).split())
# These are also parts of content words, such as 求和, 酒吧 and 所有制.
AMBIGUOUS_FUNCTION_WORDS = frozenset(_AMBIGUOUS_CHINESE.split())
