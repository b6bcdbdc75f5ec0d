/* What lpl_udp must get past to reach a server's datagram, on loopback. Plain C, to run on Windows too. */
#define _POSIX_C_SOURCE 200809L

#include <lpl/link.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <ws2tcpip.h>
#define pause_briefly() Sleep(5)
#else
#include <netinet/in.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>
typedef int SOCKET;
#define closesocket close
#define pause_briefly() nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL)
#endif

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static void expect(bool holds, const char* condition, int line) {
    if (!holds) {
        printf("socket_check.c:%d: not true: %s\n", line, condition);
        exit(1);
    }
}

typedef union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

/* Binds to the loopback address at `where->port`, or else at a free port, and completes `where`. */
static SOCKET listen_on(lpl_endpoint* where) {
    const bool ipv6 = where->family == LPL_ENDPOINT_IPV6;
    address local;
    socklen_t local_bytes = ipv6 ? sizeof local.v6 : sizeof local.v4;
    if (ipv6) {
        where->ip[15] = 1;
        local.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(where->port)};
        memcpy(&local.v6.sin6_addr, where->ip, 16);
    } else {
        where->ip[0] = 127;
        where->ip[3] = 1;
        local.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(where->port)};
        memcpy(&local.v4.sin_addr, where->ip, 4);
    }
    const SOCKET handle = socket(local.any.sa_family, SOCK_DGRAM, 0);
    EXPECT(bind(handle, &local.any, local_bytes) == 0);
    EXPECT(getsockname(handle, &local.any, &local_bytes) == 0);
    where->port = ntohs(ipv6 ? local.v6.sin6_port : local.v4.sin_port);
    return handle;
}

static void check(uint16_t family, bool by_wildcard) {
    lpl_udp* udp = lpl_udp_create();
    EXPECT(udp != NULL);
    uint8_t buffer[LPL_MAX_DATAGRAM_BYTES];
    EXPECT(lpl_udp_receive(udp, buffer, sizeof buffer) == 0);

    lpl_endpoint elsewhere = {.family = family};
    const SOCKET stranger = listen_on(&elsewhere);
    lpl_endpoint where = {.family = family};
    SOCKET server = listen_on(&where);
    const lpl_endpoint to = by_wildcard ? (lpl_endpoint){.port = where.port, .family = family} : where;
    EXPECT(lpl_udp_send(udp, &to, (const uint8_t*)"hello", 5));
    address client;
    socklen_t client_bytes = sizeof client;
    EXPECT(recvfrom(server, (char*)buffer, 16, 0, &client.any, &client_bytes) == 5);

    /* The server restarts, and meanwhile its host answers "port unreachable". */
    closesocket(server);
    for (int i = 0; i < 3; ++i) {
        EXPECT(lpl_udp_send(udp, &to, (const uint8_t*)"hello", 5));
        pause_briefly();
    }
    server = listen_on(&where);

    EXPECT(sendto(stranger, "strange", 7, 0, &client.any, client_bytes) == 7);
    EXPECT(sendto(server, "", 0, 0, &client.any, client_bytes) == 0);
    static const char oversize[LPL_MAX_DATAGRAM_BYTES + 1] = {0};
    EXPECT(sendto(server, oversize, sizeof oversize, 0, &client.any, client_bytes) > 0);
    EXPECT(sendto(server, "real", 4, 0, &client.any, client_bytes) == 4);
    size_t length = 0;
    /* Windows drops the oversize datagram. Others cut it short, and the client fails to authenticate it. */
    for (int round = 0; round < 2000 && (length == 0 || length == sizeof buffer); ++round) {
        pause_briefly();
        length = lpl_udp_receive(udp, buffer, sizeof buffer);
    }
    EXPECT(length == 4 && memcmp(buffer, "real", 4) == 0);
    EXPECT(lpl_udp_receive(udp, buffer, sizeof buffer) == 0);

    closesocket(server);
    closesocket(stranger);
    lpl_udp_destroy(udp);
}

int main(void) {
    check(LPL_ENDPOINT_IPV4, false);
    check(LPL_ENDPOINT_IPV4, true);
    check(LPL_ENDPOINT_IPV6, false);
    check(LPL_ENDPOINT_IPV6, true);
    return 0;
}
