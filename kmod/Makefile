# SPDX-License-Identifier: MIT OR GPL-2.0-only
#
#   make [KDIR=HEADERS]     builds lpl_kmod.ko here
#   make stage DEST=FOLDER  copies all that a build takes, as DKMS wants it
KDIR ?= /lib/modules/$(shell uname -r)/build
SOURCES := Kbuild Makefile dkms.conf channel.h device.c rx.c tx.c

.PHONY: modules clean stage

modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@

stage:
	$(if $(DEST),,$(error name the folder, as in DEST=/usr/src/lpl_kmod-VERSION))
	install -D -m 644 -t $(DEST) $(SOURCES)
	install -D -m 644 -t $(DEST)/proto ../proto/ring.h
