"""Words that no phrase begins or ends with. In other languages they are only held back by being common everywhere."""

_ENGLISH = """
about after again all also am an and any are as at be because been before being but by can can't cannot could did
didn't do does doesn't don't each for from get got had has hasn't have haven't he her here hers him his i'd i'll i'm
i've if in into is isn't it it's its just may me might more most much must my no nor not now of off on once one only or
our out over own please shall she should so some still such than that that's the their them then there there's these
they this those through to too under up us very was wasn't we we're we've were what what's which while will with
without won't would yet you you're your
"""
# They may begin a phrase, as in "how many", but say too little by themselves.
_WEAK = """
anyone anything around back come even ever every everything go going good here how know let like look make many need
never new nothing really said say says see since someone something sure take tell thing things think though two want way
well when where who why
"""
_GERMAN = """
aber als auch auf aus bei bin bis da dann das dass dem den der des dich die dir doch du ein eine einem einen einer er es
für habe haben hat ich ihr im ist ja kann mal mein meine mich mir mit nach nicht noch nur oder schon sich sie sind über
um und uns vom von vor wenn wie wir wird zu zum zur
"""
_SPANISH = """
al como con de del el ella en es esa ese eso esta este esto está ha hay he la las le lo los más mi mis muy nos para pero
por que qué se si sin su sus te tu un una ya yo
"""
_FRENCH = """
au aux avec c'est ce ces cette dans elle est et il ils j'ai je les leur ma mais mes mon ne nous ou par pas pour qui sa
ses sont sur une vous
"""
_ITALIAN_PORTUGUESE_DUTCH = """
che dei della di gli ho non per più sono ao com dos em eu foi mas meu minha na não os uma aan dat een het ik maar met
mijn naar niet ook op van voor zijn
"""
_RUSSIAN = "во вы да для до же за из как ко ли меня мне мой мы на не но он она они от по так то что это"
_ARABIC = "أن أو إلى إن التي الذي الى ان بعد على عن في كان كل لا لم ما مع من هذا هذه هو هي يا"
_CHINESE_JAPANESE = "的 了 是 我 你 吗 呢 吧 很 也 和 の は が を に で と も て た す ま か"

WEAK_WORDS = frozenset(_WEAK.split())
FUNCTION_WORDS = frozenset(
    word
    for words in (_ENGLISH, _GERMAN, _SPANISH, _FRENCH, _ITALIAN_PORTUGUESE_DUTCH, _RUSSIAN, _ARABIC, _CHINESE_JAPANESE)
    for word in words.split()
)
