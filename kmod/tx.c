// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The thread that drains the send ring. It sends through the attached socket with the credentials
 * of whoever attached it, so routing, the firewall and security modules see that process's traffic.
 */

#include <linux/cred.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/ipv6.h>
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/socket.h>
#include <net/inet_sock.h>

#include "channel.h"

/* What a struct msghdr points to. */
struct lpl_route {
	union {
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	} name;
	struct cmsghdr header;
	union {
		struct in_pktinfo ipv4;
		struct in6_pktinfo ipv6;
	} source;
};

static_assert(offsetof(struct lpl_route, source) - offsetof(struct lpl_route, header) ==
	      CMSG_LEN(0));

/* A dual-stack socket takes IPv4 names and control messages as they are. */
static bool address(const struct lpl_ring_envelope *envelope, struct lpl_route *route,
		    struct msghdr *message)
{
	switch (envelope->family) {
	case LPL_RING_IPV4:
		route->name.ipv4.sin_family = AF_INET;
		route->name.ipv4.sin_port = htons(envelope->peer_port);
		memcpy(&route->name.ipv4.sin_addr, envelope->peer_ip, sizeof(struct in_addr));
		memcpy(&route->source.ipv4.ipi_spec_dst, envelope->local_ip,
		       sizeof(struct in_addr));
		route->header.cmsg_level = SOL_IP;
		route->header.cmsg_type = IP_PKTINFO;
		route->header.cmsg_len = CMSG_LEN(sizeof(route->source.ipv4));
		message->msg_namelen = sizeof(route->name.ipv4);
		break;
	case LPL_RING_IPV6:
		route->name.ipv6.sin6_family = AF_INET6;
		route->name.ipv6.sin6_port = htons(envelope->peer_port);
		memcpy(&route->name.ipv6.sin6_addr, envelope->peer_ip, sizeof(struct in6_addr));
		memcpy(&route->source.ipv6.ipi6_addr, envelope->local_ip, sizeof(struct in6_addr));
		route->header.cmsg_level = SOL_IPV6;
		route->header.cmsg_type = IPV6_PKTINFO;
		route->header.cmsg_len = CMSG_LEN(sizeof(route->source.ipv6));
		message->msg_namelen = sizeof(route->name.ipv6);
		break;
	default:
		return false;
	}

	message->msg_name = &route->name;
	/* The stack refuses a source that the socket could not have named in sendmsg(). */
	if (memchr_inv(envelope->local_ip, 0, sizeof(envelope->local_ip))) {
		message->msg_control = &route->header;
		message->msg_controllen = route->header.cmsg_len;
	}
	return true;
}

/* Returns the payload's length, or an error. */
static int send_slot(struct socket *socket, struct lpl_ring_slot *slot)
{
	struct msghdr message = {.msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL};
	struct lpl_ring_envelope envelope = slot->envelope;
	struct lpl_route route = {};
	struct kvec payload;

	/* Keeps the compiler from going back to the slot for what was checked in the copy. */
	barrier_data(&envelope);
	if (envelope.length > LPL_RING_PAYLOAD_BYTES || !address(&envelope, &route, &message))
		return -EINVAL;

	payload.iov_base = slot->payload;
	payload.iov_len = envelope.length;
	return kernel_sendmsg(socket, &message, &payload, 1, envelope.length);
}

/* The head is read once, so that a kick costs at most one ring of work whatever happens to it. */
static void drain(struct kthread_work *work)
{
	struct lpl_channel *channel = container_of(work, struct lpl_channel, tx.work);
	struct lpl_ring_control *control = channel->control;
	struct lpl_tx *tx = &channel->tx;
	const struct cred *own_cred;
	/* The writer has finished with the slots before its head. */
	u32 pending = smp_load_acquire(&control->tx_head.value) - tx->tail;

	if (pending > tx->size) {
		WRITE_ONCE(control->tx.failed, ++tx->failed);
		return;
	}

	own_cred = override_creds(tx->cred);
	for (; pending; pending--) {
		int bytes = send_slot(channel->socket, &tx->slots[tx->tail & (tx->size - 1)]);

		if (bytes < 0) {
			WRITE_ONCE(control->tx.failed, ++tx->failed);
		} else {
			tx->sent_bytes += bytes;
			WRITE_ONCE(control->tx.sent_bytes, tx->sent_bytes);
			WRITE_ONCE(control->tx.sent, ++tx->sent);
		}
		WRITE_ONCE(tx->tail, tx->tail + 1);
		/* Hands the slot back to the writer. */
		smp_store_release(&control->tx_tail.value, tx->tail);
		cond_resched();
	}
	revert_creds(own_cred);

	if (wq_has_sleeper(&channel->wait))
		wake_up_interruptible_poll(&channel->wait, EPOLLOUT | EPOLLWRNORM);
}

int lpl_tx_start(struct lpl_channel *channel)
{
	struct lpl_tx *tx = &channel->tx;

	kthread_init_worker(&tx->worker);
	kthread_init_work(&tx->work, drain);
	tx->thread = kthread_run(kthread_worker_fn, &tx->worker, "lpl_tx/%u",
				 READ_ONCE(inet_sk(channel->socket->sk)->inet_num));
	if (IS_ERR(tx->thread))
		return (int)PTR_ERR(tx->thread);
	tx->cred = get_current_cred();
	return 0;
}

void lpl_tx_stop(struct lpl_channel *channel)
{
	kthread_flush_worker(&channel->tx.worker);
	kthread_stop(channel->tx.thread);
	put_cred(channel->tx.cred);
}

void lpl_tx_kick(struct lpl_channel *channel)
{
	kthread_queue_work(&channel->tx.worker, &channel->tx.work);
}

bool lpl_tx_has_room(struct lpl_channel *channel)
{
	return READ_ONCE(channel->control->tx_head.value) - READ_ONCE(channel->tx.tail) <
	       channel->tx.size;
}
