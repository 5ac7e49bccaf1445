#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# However a history falls short, no command is both wrong and certain. damage.py has the model.
exec python3 -B commands/damage.py "${KTEXT_SEED:-1}" "${KTEXT_ROUNDS:-2}"
