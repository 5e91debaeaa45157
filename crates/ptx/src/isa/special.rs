//! Special registers.

passwright_core::keywords! {
    /// A special register whose meaning is known.
    #[non_exhaustive]
    pub enum Special {
        TidX = "%tid.x",
        TidY = "%tid.y",
        TidZ = "%tid.z",
        NtidX = "%ntid.x",
        NtidY = "%ntid.y",
        NtidZ = "%ntid.z",
        CtaidX = "%ctaid.x",
        CtaidY = "%ctaid.y",
        CtaidZ = "%ctaid.z",
        NctaidX = "%nctaid.x",
        NctaidY = "%nctaid.y",
        NctaidZ = "%nctaid.z",
        ClusteridX = "%clusterid.x",
        ClusteridY = "%clusterid.y",
        ClusteridZ = "%clusterid.z",
        NclusteridX = "%nclusterid.x",
        NclusteridY = "%nclusterid.y",
        NclusteridZ = "%nclusterid.z",
        ClusterCtaidX = "%cluster_ctaid.x",
        ClusterCtaidY = "%cluster_ctaid.y",
        ClusterCtaidZ = "%cluster_ctaid.z",
        ClusterNctaidX = "%cluster_nctaid.x",
        ClusterNctaidY = "%cluster_nctaid.y",
        ClusterNctaidZ = "%cluster_nctaid.z",
        Laneid = "%laneid",
        LanemaskEq = "%lanemask_eq",
        LanemaskLe = "%lanemask_le",
        LanemaskLt = "%lanemask_lt",
        LanemaskGe = "%lanemask_ge",
        LanemaskGt = "%lanemask_gt",
        Nwarpid = "%nwarpid",
        Gridid = "%gridid",
        ClusterCtarank = "%cluster_ctarank",
        ClusterNctarank = "%cluster_nctarank",
        IsExplicitCluster = "%is_explicit_cluster",
        TotalSmemSize = "%total_smem_size",
        AggrSmemSize = "%aggr_smem_size",
        DynamicSmemSize = "%dynamic_smem_size",
        // From here on, two reads in one thread may differ.
        Warpid = "%warpid",
        Smid = "%smid",
        Nsmid = "%nsmid",
        Clock = "%clock",
        ClockHi = "%clock_hi",
        Clock64 = "%clock64",
        Globaltimer = "%globaltimer",
        GlobaltimerLo = "%globaltimer_lo",
        GlobaltimerHi = "%globaltimer_hi",
    }
}

impl Special {
    pub(crate) const TID: [Self; 3] = [Self::TidX, Self::TidY, Self::TidZ];
    pub(crate) const NTID: [Self; 3] = [Self::NtidX, Self::NtidY, Self::NtidZ];

    /// Whether a thread always reads the same value.
    pub fn is_fixed(self) -> bool {
        self < Self::Warpid
    }

    /// Whether the threads of a block all read the same value.
    pub fn is_uniform(self) -> bool {
        let by_lane = (Self::Laneid..=Self::LanemaskGt).contains(&self);
        self.is_fixed() && !by_lane && !Self::TID.contains(&self)
    }

    /// Whether `name` is a special register outside the table, or one of its vectors.
    pub(crate) fn is_other(name: &[u8]) -> bool {
        let families = ["%envreg", "%pm", "%reserved_smem_offset", "%current_graph_exec"];
        let is_vector =
            |special: &Self| special.keyword().as_bytes().strip_suffix(b".x") == Some(name);
        families.iter().any(|family| name.starts_with(family.as_bytes()))
            || Self::ALL.iter().any(is_vector)
    }
}
