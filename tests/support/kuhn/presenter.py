from hiddenranks._common.words import YOU, Words
from hiddenranks._play.presenter import Presenter


class KuhnPresenter(Presenter):
    reasons = {  # noqa: RUF012
        "showdown": Words("The higher card won.", "牌大者胜。"),
        "fold": Words("{loser} folded.", "{loser}弃牌。"),
    }

    def story(self, before, after, events):
        who = self.who(after, (after["first"] + len(before["actions"])) % 2)
        yield Words("{who}: {what}.", "{who} {what}。").sentence(who=who, what=after["actions"][-1])

    def reason_parts(self, view):
        return {"loser": self.who(view, 1 - view["winners"][0])}

    def who(self, view, seat):
        return YOU if seat == view["seat"] else Words(f"player {seat}", f"{seat} 号玩家")
