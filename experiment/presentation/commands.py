"""The keys that steer a session. They count only when they are pressed in the participant's window."""

GO_ON, PAUSE, QUIT, REFUSE, CONFIRM = "space", "p", "escape", "n", ("return", "num_enter", "y")
OPERATOR_KEYS = (PAUSE, QUIT, *CONFIRM)
COMMAND_KEYS = (GO_ON, REFUSE, *OPERATOR_KEYS)
