/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#ifndef LPL_KMOD_CHANNEL_H
#define LPL_KMOD_CHANNEL_H

#include <linux/cache.h>
#include <linux/kthread.h>
#include <linux/net.h>
#include <linux/netfilter.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#include "proto/ring.h"

/*
 * A process can write anything to the mapping at any time. So sizes and the kernel's own indexes
 * live only here, an index from the mapping is never used to address a slot, and whatever else is
 * read from there is copied before it is checked.
 */

struct lpl_rx {
	struct lpl_ring_slot *slots;
	u32 size;
	struct nf_hook_ops hooks[2];

	/* Packets arrive on any CPU. Guards the slots and what follows. */
	spinlock_t lock ____cacheline_aligned_in_smp;
	u32 head;
	u64 dropped_full;
	u64 dropped_oversize;
	u64 dropped_checksum;
};

struct lpl_tx {
	struct lpl_ring_slot *slots;
	u32 size;
	const struct cred *cred;
	struct task_struct *thread;
	struct kthread_worker worker;
	struct kthread_work work;

	/* Only the thread writes these. */
	u32 tail;
	u64 sent;
	u64 sent_bytes;
	u64 failed;
};

/* A pair of rings, and the socket that they stand in for. */
struct lpl_channel {
	struct socket *socket;
	struct lpl_ring_control *control; /* the start of the mapping */
	size_t map_bytes;
	wait_queue_head_t wait;
	struct lpl_rx rx;
	struct lpl_tx tx ____cacheline_aligned_in_smp;
};

int lpl_rx_start(struct lpl_channel *channel);
/* Returns when no CPU is in the hook any more. */
void lpl_rx_stop(struct lpl_channel *channel);
bool lpl_rx_has_datagram(struct lpl_channel *channel);

int lpl_tx_start(struct lpl_channel *channel);
/* Finishes the last kick first. */
void lpl_tx_stop(struct lpl_channel *channel);
void lpl_tx_kick(struct lpl_channel *channel);
bool lpl_tx_has_room(struct lpl_channel *channel);

#endif
