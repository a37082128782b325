"""J2, J3 and J7: the kinds, the army, and who wins a fight."""

import itertools

import numpy as np

KIND_NAMES = (
    "engineer",
    "lieutenant",
    "captain",
    "major",
    "colonel",
    "brigadier",
    "major_general",
    "general",
    "marshal",
    "bomb",
    "mobile_flag",
    "mine",
    "flag",
)
SYMBOLS = "E12345678BMXF"
# Numbered from 1, so that 0 is an empty post. Ranked kinds compare by number, and the troops
# (J18) and the pieces that move are each one run of numbers.
ENGINEER, LIEUTENANT, MARSHAL, BOMB, MOBILE_FLAG, MINE, FLAG = 1, 2, 9, 10, 11, 12, 13
KINDS = FLAG + 1
ARMY = np.array([0, 3, 3, 3, 2, 2, 2, 2, 1, 1, 2, 0, 3, 1])  # of each kind, in one arm

ARM_NAMES = ("rock", "scissors", "paper")
ROCK, SCISSORS, PAPER, HIDDEN_ARM = 1, 2, 3, 4
SIDE_NAMES = ("red", "blue")
RED, BLUE = range(2)

# One arm against another: (theirs - ours) mod 3.
SAME_ARM, STRONGER_ARM, WEAKER_ARM = range(3)
NO_FIGHT, ATTACKER_WINS, DEFENDER_WINS, BOTH_DIE = range(4)


def fight(
    attacker: int,
    defender: int,
    attacker_has: int,
    odd_round: bool,
    engineer_beats_bomb: bool,
    mine_survives_bomb: bool,
) -> int:
    """J7, line by line."""
    if engineer_beats_bomb and {attacker, defender} == {BOMB, ENGINEER}:
        return ATTACKER_WINS if attacker == ENGINEER else DEFENDER_WINS
    if mine_survives_bomb and (attacker, defender) == (BOMB, MINE):
        return DEFENDER_WINS
    if BOMB in (attacker, defender):
        return BOTH_DIE
    if defender == FLAG:
        return ATTACKER_WINS
    if defender == MINE:
        return ATTACKER_WINS if attacker == ENGINEER else DEFENDER_WINS
    if attacker == defender == MOBILE_FLAG:
        return BOTH_DIE
    if MOBILE_FLAG in (attacker, defender):
        return ATTACKER_WINS if (attacker == MOBILE_FLAG) == odd_round else DEFENDER_WINS
    if attacker_has != SAME_ARM:
        return ATTACKER_WINS if attacker_has == STRONGER_ARM else DEFENDER_WINS
    if attacker == defender:
        return BOTH_DIE
    return ATTACKER_WINS if attacker > defender else DEFENDER_WINS


# OUTCOMES[conditions, attacker's arm against the defender's, attacker, defender], where
# conditions = 4 x odd round + 2 x engineer_beats_bomb + mine_survives_bomb.
OUTCOMES = np.array(
    [
        fight(attacker, defender, arms, odd_round, engineer_wins, mine_wins)
        for odd_round, engineer_wins, mine_wins in itertools.product((False, True), repeat=3)
        for arms, attacker, defender in itertools.product(range(3), range(KINDS), range(KINDS))
    ],
    np.int8,
).reshape(8, 3, KINDS, KINDS)
