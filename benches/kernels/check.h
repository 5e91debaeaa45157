/* A kernel that checks itself counts its checks in report[0], and keeps a failed line in report[1].
 */
#ifdef __CUDA__
#define CHECK(truth) (atomicAdd(&report[0], 1), atomicMax(&report[1], (truth) ? 0 : __LINE__))
#else
#define CHECK(truth) (atomic_inc(&report[0]), atomic_max(&report[1], (truth) ? 0 : __LINE__))
#endif
