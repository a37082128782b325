"""Republic in sentences, for prompts."""

from pathlib import Path
from typing import Any

from hiddenranks._common.words import YOU, Words
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import Event, View
from hiddenranks.envs.parts.narrator import Narrator
from hiddenranks.envs.republic.cards import CARDS, DECKS, ORDINARY, ROWS, card_name, cards_in
from hiddenranks.envs.republic.options import Options
from hiddenranks.envs.republic.text import describing, repairs, stakes
from hiddenranks.envs.republic.text.notation import OFFICE_WORDS

_OFFICES = list(OFFICE_WORDS.values())
_MOST_KINGS = 13  # that are listed
_PLAYER = Words("player {seat}", "{seat} 号玩家")
_NOTHING = Words("none", "无")

_EVENTS = {
    "appoint": Words("{who} appointed {card} as {office}.", "{who}任命 {card} 为{office}。"),
    "dismiss": Words("{who} dismissed {card}.", "{who}罢免了 {card}。"),
    "draw": Words("{who} drew {card}.", "{who}抽到 {card}。"),
    "settle": Words("{who} settled.", "{who}已结算。"),
    "impeach": Words("{who} impeached.", "{who}发起弹劾。"),
    "pass": Words("{who} did not challenge.", "{who}没有质疑。"),
    "bankrupt": Words("{who} went bankrupt.", "{who}破产出局。"),
    "support": Words("{who} supported the motion.", "{who}投了赞成票。"),
    "oppose": Words("{who} opposed the motion.", "{who}投了反对票。"),
}
_CHALLENGES = {
    True: Words("{who} challenged, rightly.", "{who}提出质疑，质疑成立。"),
    False: Words("{who} challenged, wrongly.", "{who}提出质疑，质疑不成立。"),
}
_COUNTS = {
    True: Words("The motion carried. In favour: {who}.", "弹劾通过。赞成者：{who}。"),
    False: Words("The motion failed. In favour: {who}.", "弹劾未通过。赞成者：{who}。"),
}


class RepublicNarrator(Narrator):
    def __init__(self, language: str, game: Game, options: Options) -> None:
        super().__init__(language, describing.describe)
        self._game = game
        self._options = options

    def rules(self, typed: bool = True) -> str:
        deck = cards_in(DECKS[CARDS - self._options.cards])
        return self.rulebook(
            Path(__file__).parent,
            **self._options.model_dump(),
            typed=typed,
            deck=self._cards(deck) if len(deck) < CARDS else None,
            has_jokers=max(deck) >= ORDINARY,
        )

    def tell(self, event: Event, seat: int) -> str:
        kind = event["event"]
        if kind == "count":
            backers = [at for at, ballot in enumerate(event["ballots"]) if ballot == "support"]
            return self.say(_COUNTS[event["carried"]], who=self._players(backers, seat))
        if kind == "end":
            words = Words("The game is over. It was won by {who}.", "游戏结束，获胜者：{who}。")
            return self.say(words, who=self._players(event["winners"], seat))
        if kind == "challenge":
            words = _CHALLENGES[event["correct"]]
        elif kind == "vote" and event["ballot"]:
            words = _EVENTS[event["ballot"]]
        elif kind in _EVENTS and event.get("card", 0) is not None:
            words = _EVENTS[kind]
        else:  # The chips are in the position, and a secret ballot or draw says nothing.
            return ""
        return self.say(
            words,
            who=self._who(event["seat"], seat).capitalize(),
            card=card_name(event.get("card", 0)),
            office=self.say(_OFFICES[event.get("row", 0)]),
        )

    def position(self, view: View, public: Any, me: Any) -> str:
        seat = view["seat"]
        heading = Words(
            "You are player {seat}. Cards left to draw: {left}. Your hand: {hand}.",
            "你是 {seat} 号玩家。牌堆还剩 {left} 张。你的手牌：{hand}。",
        )
        hand = self._cards(view["hands"][seat])
        lines = [self.say(heading, seat=seat, left=view["cards_left"], hand=hand)]
        lines += [self._standing(view, public, each) for each in range(len(view["chips"]))]
        lines.append(self.say(Words("The court:", "朝廷：")))
        row = Words("- {office} (pay {pay}): {cards}", "- {office}（俸禄 {pay}）：{cards}")
        for office, pay, cards in zip(_OFFICES, view["pay"], view["board"], strict=True):
            lines.append(self.say(row, office=self.say(office), pay=pay, cards=self._cards(cards)))
        if view["dismissed"]:
            words = Words("Dismissed for good: {cards}.", "已罢免的牌：{cards}。")
            lines.append(self.say(words, cards=self._cards(view["dismissed"])))
        if view["kings"]:
            lines.append(self._kings(view["kings"]))
        return "\n".join(lines)

    def _standing(self, view: View, public: Any, seat: int) -> str:
        if view["out"][seat]:
            return self.say(Words("Player {seat} is out.", "{seat} 号玩家已出局。"), seat=seat)
        supported = int(public["supports"][seat])
        votes = supported + int(public["opposes"][seat])
        if seat == view["seat"]:
            words = Words("Your chips: {chips}.", "你的筹码：{chips}。")
        elif votes:
            words = Words(
                "Player {seat}'s chips: {chips}. Motions supported: {supported} of {votes}.",
                "{seat} 号玩家的筹码：{chips}。{votes} 次表决中赞成 {supported} 次。",
            )
        else:
            words = Words("Player {seat}'s chips: {chips}.", "{seat} 号玩家的筹码：{chips}。")
        chips = view["chips"][seat]
        return self.say(words, seat=seat, chips=chips, supported=supported, votes=votes)

    def _kings(self, kings: list[int]) -> str:
        if len(kings) > _MOST_KINGS:
            words = Words("{count} cards could still be the King.", "还有 {count} 张牌可能是国王。")
            return self.say(words, count=len(kings))
        words = Words("Possible Kings: {cards}.", "可能的国王：{cards}。")
        return self.say(words, cards=self._cards(kings))

    def task(self, view: View, public: Any) -> str:
        phase = view["phase"]
        if phase == "appoint":
            return self.say(Words("Appoint a card from your hand.", "请任命一张手牌。"))
        if phase == "challenge":
            words = Words(
                "Challenge the court that {who} has left, or pass.",
                "请决定是否质疑 {who}留下的朝廷。",
            )
            return self.say(words, who=self._who(view["mover"], view["seat"]))
        if phase == "repair":
            words = Words(
                "You were rightly challenged. Dismiss cards until the court fits, and then settle. "
                "So far that will cost you {cost}.",
                "对你的质疑成立。请罢免到朝廷没有矛盾，然后结算。目前需要支付 {cost}。",
            )
            return self.say(words, cost=-stakes.settlement(self._game, public).change)
        if phase == "vote":
            return self._vote(view, stakes.motion(self._game, public))
        return self.paragraph(self._dismissal(view, public))

    def _dismissal(self, view: View, public: Any) -> list[str]:
        appointed = Words(
            "You have appointed {card} as {office}, for a bonus of {bonus}. Your fine is {fine}.",
            "你已任命 {card} 为{office}，俸禄 {bonus}。你的罚金是 {fine}。",
        )
        sentences = [
            self.say(
                appointed,
                card=card_name(view["new_card"]),
                office=self.say(_OFFICES[view["new_row"]]),
                bonus=view["pay"][view["new_row"]],
                fine=view["fine"],
            )
        ]
        if view["kings"] == []:
            words = Words(
                "The court fits no King, so dismiss a card.", "朝廷有矛盾，请罢免一张牌。"
            )
            return [*sentences, self.say(words)]
        settling = Words(
            "You may dismiss a card, or settle, which {result}.",
            "你可以罢免一张牌，也可以结算；结算后{result}。",
        )
        is_alone = sum(map(len, view["board"])) == 1 and not self._options.dismiss_new_card
        if is_alone or not any(view["board"]):
            settling = Words("You may settle, which {result}.", "你可以结算；结算后{result}。")
        result = self._left_with(view, stakes.settlement(self._game, public))
        sentences.append(self.say(settling, result=result))
        if view["just_dismissed"]:
            impeaching = Words(
                "Or you may impeach. If it carries, your chips stay as they are, and each "
                "supporter gets {bonus}. Supporters needed: {needed}. {failure}",
                "你还可以弹劾。如果通过，你的筹码不变，每位赞成者得 {bonus}。"
                "需要 {needed} 人赞成。{failure}",
            )
            motion = stakes.motion(self._game, public)
            sentences.append(self.say(impeaching, **self._terms(view, motion)))
        return sentences

    def _vote(self, view: View, motion: stakes.Motion) -> str:
        words = Words(
            "Vote on the motion of {who}. Supporters needed: {needed}. If it carries, each "
            "supporter gets {bonus}, and {who} pays nothing. {failure}",
            "请对 {who}的弹劾投票。需要 {needed} 人赞成。如果通过，每位赞成者得 {bonus}，"
            "{who}不用付罚金。{failure}",
        )
        who = self._who(view["mover"], view["seat"])
        return self.say(words, **self._terms(view, motion), who=who)

    def _terms(self, view: View, motion: stakes.Motion) -> dict[str, Any]:
        failure = self.say(Words("It cannot fail.", "弹劾必定通过。"))
        if motion.failed:
            words = Words("A failed motion {result}.", "如果未通过，{result}。")
            failure = self.say(words, result=self._left_with(view, motion.failed))
        return {"bonus": motion.reward, "needed": motion.supporters_needed, "failure": failure}

    def _left_with(self, view: View, outcome: stakes.Outcome) -> str:
        words = Words("brings {who} to {chips} chips", "{who}有 {chips} 筹码")
        if outcome.bankrupt:
            words = Words("bankrupts {who}", "{who}破产出局")
        return self.say(words, who=self._who(view["mover"], view["seat"]), chips=outcome.chips)

    def aids(self, view: View, me: Any, moves: list[list[int]]) -> str:
        legal = [action for (action,) in moves]
        found = repairs.aids(view, legal, self._options.dismiss_new_card)
        if found.get("repair"):
            words = Words(
                "The cheapest way to make the court fit is to dismiss {cards}.",
                "消除矛盾最省的办法是罢免 {cards}。",
            )
            return self.say(words, cards=self._cards(found["repair"]))
        if "fines" not in found:
            return ""
        by_card: dict[int, list[str]] = {}
        for action, fine in found["fines"].items():
            card, row = divmod(action, ROWS)
            words = Words("{office} fine {fine}", "{office}罚 {fine}")
            if action in found["fitting"]:
                words = Words("{office} fits", "{office}无矛盾")
            entry = self.say(words, office=self.say(_OFFICES[row]), fine=fine)
            by_card.setdefault(card, []).append(entry)
        heading = Words(
            "Each appointment either fits, or costs at least this fine:",
            "每种任命或者没有矛盾，或者至少要付这些罚金：",
        )
        lines = (f"- {card_name(card)}: {self.listed(each)}" for card, each in by_card.items())
        return "\n".join([self.say(heading), *lines])

    def _who(self, seat: int, viewer: int) -> str:
        return self.say(YOU if seat == viewer else _PLAYER, seat=seat)

    def _players(self, seats: list[int], viewer: int) -> str:
        return self.listed(self._who(seat, viewer) for seat in seats) or self.say(_NOTHING)

    def _cards(self, cards: list[int]) -> str:
        return " ".join(map(card_name, cards)) or self.say(_NOTHING)
