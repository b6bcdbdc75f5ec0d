// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* /dev/lpl0: each open file can be attached to one socket, and then maps that socket's rings. */

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/log2.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <net/inet_sock.h>

#include "channel.h"

static_assert(sizeof(struct lpl_ring_control) <= LPL_RING_SLOTS_OFFSET);
static_assert(sizeof(struct lpl_ring_slot) % 64 == 0);

/* Each takes a thread, and two of the hooks that a namespace also needs for its firewall. */
static unsigned int max_rings = 64;
module_param(max_rings, uint, 0644);
MODULE_PARM_DESC(max_rings, "Sockets that can be attached at once (default: 64)");

static atomic_t ring_count;

static bool choose_size(u32 wanted, u32 *size)
{
	*size = wanted ? wanted : LPL_RING_DEFAULT_SLOTS;
	return is_power_of_2(*size) && *size >= LPL_RING_MIN_SLOTS && *size <= LPL_RING_MAX_SLOTS;
}

static int check_socket(const struct socket *socket)
{
	const struct sock *sk = socket->sk;

	if (socket->type != SOCK_DGRAM || (sk->sk_family != AF_INET && sk->sk_family != AF_INET6) ||
	    sk->sk_protocol != IPPROTO_UDP)
		return -EPROTOTYPE;
	return READ_ONCE(inet_sk(sk)->inet_num) ? 0 : -EDESTADDRREQ;
}

static int map_rings(struct lpl_channel *channel)
{
	void *memory;

	channel->map_bytes = PAGE_ALIGN(LPL_RING_MAP_BYTES(channel->rx.size, channel->tx.size));
	/* Unlike vmalloc_user(), this charges the caller's cgroup. */
	memory = __vmalloc(channel->map_bytes, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!memory)
		return -ENOMEM;
	channel->control = memory;
	channel->rx.slots = memory + LPL_RING_SLOTS_OFFSET;
	channel->tx.slots = channel->rx.slots + channel->rx.size;
	return 0;
}

/* Takes a channel in any state short of started. */
static void free_channel(struct lpl_channel *channel)
{
	vfree(channel->control);
	if (channel->socket)
		sockfd_put(channel->socket);
	kfree(channel);
	atomic_dec(&ring_count);
}

static void stop_channel(struct lpl_channel *channel)
{
	lpl_rx_stop(channel);
	lpl_tx_stop(channel);
	free_channel(channel);
}

static int start_channel(struct lpl_channel *channel, const struct lpl_ring_attach *request)
{
	int err;

	if (!choose_size(request->rx_slots, &channel->rx.size) ||
	    !choose_size(request->tx_slots, &channel->tx.size))
		return -EINVAL;

	channel->socket = sockfd_lookup(request->socket, &err);
	if (!channel->socket)
		return err;
	err = check_socket(channel->socket);
	if (err)
		return err;
	err = map_rings(channel);
	if (err)
		return err;

	init_waitqueue_head(&channel->wait);
	err = lpl_tx_start(channel);
	if (err)
		return err;
	err = lpl_rx_start(channel);
	if (err)
		lpl_tx_stop(channel);
	return err;
}

/* NULL until the file is attached. */
static struct lpl_channel *channel_of(struct file *file)
{
	/* Pairs with the cmpxchg() in attach(). */
	return smp_load_acquire(&file->private_data);
}

static int attach(struct file *file, const void __user *argument)
{
	struct lpl_ring_attach request;
	struct lpl_channel *channel;
	int err;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.version != LPL_RING_VERSION)
		return -EPROTO;
	if (channel_of(file))
		return -EBUSY;

	channel = kzalloc(sizeof(*channel), GFP_KERNEL_ACCOUNT);
	if (!channel)
		return -ENOMEM;
	if (atomic_inc_return(&ring_count) > READ_ONCE(max_rings))
		err = -EUSERS;
	else
		err = start_channel(channel, &request);
	if (err) {
		free_channel(channel);
		return err;
	}

	/* Another thread may have attached the same file meanwhile. */
	if (cmpxchg(&file->private_data, NULL, channel)) {
		stop_channel(channel);
		return -EBUSY;
	}
	return 0;
}

static long lpl_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct lpl_channel *channel = channel_of(file);

	switch (command) {
	case LPL_IOC_VERSION:
		return LPL_RING_VERSION;
	case LPL_IOC_ATTACH:
		return attach(file, u64_to_user_ptr((u64)argument));
	case LPL_IOC_KICK_TX:
		if (!channel)
			return -ENOTCONN;
		lpl_tx_kick(channel);
		return 0;
	default:
		return -ENOTTY;
	}
}

static int lpl_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct lpl_channel *channel = channel_of(file);
	unsigned long offset, bytes = vma->vm_end - vma->vm_start;
	int err = 0;

	if (!channel)
		return -ENOTCONN;
	if (vma->vm_pgoff || bytes > channel->map_bytes || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	/* The mapping holds the file, and so the channel. It has no fault handler to grow by. */
	for (offset = 0; offset < bytes && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page((void *)channel->control + offset));
	return err;
}

static __poll_t lpl_poll(struct file *file, poll_table *table)
{
	struct lpl_channel *channel = channel_of(file);
	__poll_t ready = 0;

	if (!channel)
		return EPOLLERR;

	poll_wait(file, &channel->wait, table);
	/* Pairs with wq_has_sleeper(): either we see the new index, or its writer sees us. */
	smp_mb();
	if (lpl_rx_has_datagram(channel))
		ready |= EPOLLIN | EPOLLRDNORM;
	if (lpl_tx_has_room(channel))
		ready |= EPOLLOUT | EPOLLWRNORM;
	return ready;
}

static int lpl_open(struct inode *inode, struct file *file)
{
	/* misc_open() has put the device here. */
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int lpl_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		stop_channel(file->private_data);
	return 0;
}

static const struct file_operations lpl_operations = {
	.owner = THIS_MODULE,
	.open = lpl_open,
	.release = lpl_release,
	.unlocked_ioctl = lpl_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = lpl_mmap,
	.poll = lpl_poll,
};

static struct miscdevice lpl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = LPL_RING_DEVICE,
	.fops = &lpl_operations,
	.mode = 0600,
};
module_misc_device(lpl_device);

MODULE_DESCRIPTION("Shared-memory UDP rings for lplserverd");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_INFO(ring_version, __stringify(LPL_RING_VERSION));
