"""Entries in Gymnasium's and PettingZoo's registries."""


def register() -> None:
    # Imported late: they take a tenth of a second, and a command must be ready for Ctrl-C by then.
    import gymnasium
    import pettingzoo

    from hiddenranks.envs.registry import GAMES

    for game, listing in GAMES.items():
        name = f"hiddenranks/{game.title()}-v0"
        if name in gymnasium.registry:
            continue
        pettingzoo.register("aec", f"hiddenranks/{game}-v0", listing.pettingzoo_entry_point)
        # No wrappers: they would hide action_masks(), and the environment checks its own calls.
        gymnasium.register(
            name,
            entry_point="hiddenranks._entry_points:single_seat",
            vector_entry_point="hiddenranks._entry_points:vector",
            kwargs={"game": game},
            order_enforce=False,
            disable_env_checker=True,
        )
        pettingzoo.register(
            "aec",
            f"hiddenranks/{game}_text-v0",
            "hiddenranks.text:TextAECEnv",
            kwargs={"game": game},
        )
        gymnasium.register(
            f"hiddenranks/{game.title()}Text-v0",
            entry_point="hiddenranks.text:TextEnv",
            kwargs={"game": game},
            order_enforce=False,
            disable_env_checker=True,
        )
