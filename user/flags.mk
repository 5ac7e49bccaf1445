# SPDX-License-Identifier: GPL-2.0
# How to compile and link ktextctl, and anything that uses libktextctl.a.

KTEXT_USER := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

CFLAGS ?= $(if $(SANITIZE),-O1,-O2) -g
WERROR ?= -Werror

KTEXT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -I$(KTEXT_USER) -I$(KTEXT_USER)/../include/uapi
KTEXT_CFLAGS += -Wall -Wextra -Wmissing-prototypes $(WERROR)
KTEXT_CFLAGS += -Wno-unused-parameter -Wno-missing-field-initializers
ifdef SANITIZE
KTEXT_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
ifdef STATIC
KTEXT_CFLAGS += -DIS_STATIC=1 -ffunction-sections -fdata-sections
endif
KTEXT_CFLAGS += $(CPPFLAGS) $(CFLAGS)

KTEXT_LIBS = -Wl,--as-needed -lmnl -lzstd -lZydis -ldw -lelf -lz -llzma
ifdef STATIC
KTEXT_LIBS += -lbz2 -static -s -Wl,--gc-sections
else
KTEXT_LIBS += -lsqlite3 -lcapstone -lkmod -lkdumpfile -laddrxlat
endif
KTEXT_LIBS += $(LDLIBS)
