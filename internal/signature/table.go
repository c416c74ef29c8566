package signature

import api "unmoor.io/unmoor/api/v1alpha1"

// In each table the first row that fits wins.

const (
	multiAttach = "multi-attach error|waiting for detach for volume|already exclusively attached to one node|volume is already used by pod"

	kubeletTimeout = "timeout expired waiting for volumes|unable to attach or mount volumes|unable to mount volumes for pod|" +
		"unmounted volumes=|unattached volumes="

	detachFailed = "detachvolume.detach failed|detacherror|detach error|cannot detach|can not detach|could not detach|failed to detach|" +
		"error detaching|error processing*detach|detach failed|detach volume failed|failed to unpublish|controllerunpublish|no attachment id found"

	pluginMissing = "not found in the list of registered csi drivers|does not contain driver|csinode*not found|csinodes*not found|" +
		"has no nodeid annotation|cannot find nodeid for driver|no volume plugin matched"

	// socketDead is about the driver's controller in an attach, and its node plugin in a mount.
	socketDead = "csi.sock*connection refused|csi.sock*no such file"
)

func says(cause api.Cause, phrases string) row { return row{Match{Cause: cause}, phrases} }

func hints(cause api.Cause, phrases string) row { return row{Match{Cause: cause, Weak: true}, phrases} }

// attachRows puts the text before the gRPC code, because drivers choose codes
// freely: GCE sends a rate limit as 403, and Linode's limit says "already attached".
func attachRows() []row {
	return []row{
		says(api.CauseNodePluginMissing, pluginMissing),
		says(api.CauseVolumeDeleting, "is marked for deletion"),
		// The second is Kubernetes' RBAC refusing the attacher, not the provider refusing the driver.
		says(api.CauseAttacherMissing, socketDead+`|is forbidden: user "system:serviceaccount:`),
		says(api.CauseProviderThrottled, "ratelimit|userratelimitexceeded|rate limit|rate-limit|rate_limit|rate exceeded|rate_exceeded|"+
			"requestlimitexceeded|request limit|throttl|too many requests|toomanyrequests|too_many_requests|too many pending operations|"+
			"backoff condition|quota_exceeded|quota exceeded for quota|slowdown| 429 | 429:| 429,|[429]|=429|:429,"),
		says(api.CauseAttachLimit, "attachmentlimitexceeded|attachment limit|attach limit|volume limit|disk limit|maximum_persistent_disks|"+
			"max *volume|max *disk|max *attach|maximum*volume|maximum*disk|maximum*attach|max_volumes|maxvolumes|"+
			"cannot attach more|attached to a vm of this size|too many volumes|too many disks|too many attach|"+
			"no*devices available|no free*slot|no available*slot|no free lun|no available lun|all luns are used|no more*lun|"+
			"limit*volumes attached|limit of*volumes|limit_exceeded_error|instancedisklimitexceeded|limit of*disks|volume count*exceed"),
		says(api.CauseWrongZone, "zonemismatch|zone mismatch|region mismatch|location mismatch|not in the same*zone|not in the same*region|"+
			"not in the same*location|not in the same*datacenter|must be*same zone|must be*same region|must be*same location|must be*same availability|"+
			"different*zone|different region|different location|different datacenter|not in zone|not in the same availability|"+
			"zone*does not match|region*does not match|nodeaffinity check failed"),
		says(api.CauseProviderDenied, "unauthorized|unauthorised|not authorized|not authorised|authorizationfailed|linkedauthorizationfailed|"+
			"does not have authorization|authfailure|accessdenied|access denied|forbidden|permission denied|permission_denied|required*permission|"+
			"insufficient*permission|insufficient*scope|does not have*permission|unable to authenticate|authentication failed|requires authentication|"+
			"invalid*token|expiredtoken|token*expired|invalid_grant|invalid_client|invalidclienttokenid|invalid credentials|nocredentialproviders|"+
			"no valid credential|failed to*credentials|kms*key*not*accessible|kmskeynotaccessible|key*is disabled|inaccessible*key|"+
			"unable to access*key|failed to load secret| 401 | 401:| 401,|[401]| 403 | 403:| 403,|[403]"),
		says(api.CauseVolumeMissing, "invalidvolume.notfound|could not find disk|could not find volume"),
		// A missing machine must not be read as lost data.
		says(api.CauseUnknown, "invalidinstanceid|could not find instance|could not find node|instance x not found|node x not found|"+
			"instance not found|instance was not found|server not found|node not found|vm not found|virtual machine*found|"+
			"droplet*does not exist|droplet*not found|] instance *not found|desc = instance *not found|desc = node *not found|"+
			"instance x does not exist|instance x was not found|instance x under resource group|linode*not found"),
		says(api.CauseVolumeMissing, "volume*not found|volume*does not exist|volume*doesn't exist|volume*could not be found|volume_not_found|"+
			"disk*not found|disk*does not exist|disk*could not be found|image*not found|resource*was not found|resourcenotfound|resource_not_found|"+
			"no such volume|no such disk|vmdk was not found|volume*has been deleted"),
		says(api.CauseAlreadyAttachedHere, "instance is already attached to this volume"),
		says(api.CauseDanglingAttachment, "volumeinuse|resource_in_use|resourceinuse|already being used|already attached|already_attached|"+
			"already in use|is in use|in use by|in-use|currently attached|still attached|attached to*wrong|attached to*another|attached to*different|"+
			"attached to other|attached to multiple|volume is attached|already published|published to*another|already mapped|dangling|"+
			"not in expected unattached state|failed to lock the file|diskinuse"),
		says(api.CauseAttachStuck, "deadline exceeded|deadlineexceeded|but was attaching|stuck in attaching|in attaching state|still attaching|"+
			"state*attaching|status*attaching|status is reserved|status is detaching|failed waiting on action|an operation with the given volume|is locked|pending event|pending action|"+
			"operation*in progress|operation*pending|attachdiskwhilebeingdetached|tobedetached"),
		hints(api.CauseAttacherMissing, "timed out waiting for external-attacher|attachment timeout for volume"),
		says(api.CauseAttachStuck, "timed out|timeout|context canceled"),

		hints(api.CauseAttachLimit, "code = resourceexhausted"),
		hints(api.CauseProviderDenied, "code = permissiondenied|code = unauthenticated"),
		hints(api.CauseVolumeMissing, "code = notfound| 404 | 404:|[404]"),
		hints(api.CauseDanglingAttachment, "code = failedprecondition|code = alreadyexists"),
		hints(api.CauseAttachStuck, "code = aborted"),
	}
}

func mountRows() []row {
	return []row{
		says(api.CauseNodePluginMissing, pluginMissing+"|"+socketDead),
		says(api.CausePodSpecError, "secret *not found|secrets *not found|configmap *not found|configmaps *not found|references non-existent|"+
			"failed to find the secret|hostpath type check failed|has volumemode*but is specified in|secretproviderclass*not found"),
		says(api.CauseStatusMismatch, "volumeattachments.storage.k8s.io*not found|volumeattachments.storage.k8s.io*is forbidden|"+
			"no relationship found between node|not attached according to node status|volume attachment is being deleted"),
		says(api.CausePhantomAttachment, "device*does not exist|device*doesn't exist|device*not found|devicepath*not found|device*did not appear|"+
			"failed to find device|unable to find device|could not find device|cannot find device|couldn't find device|no device found|"+
			"error when getting device path|failed to get device path|failed to find disk|could not find attached|no disk found|"+
			"waiting for*device|/dev/*does not exist|/dev/*no such file|no such file*/dev/|hasn't been attached|disk*not attached|volume*is not attached"),
		says(api.CauseStaleLock, "is still being used|locked by other node|locked by another|already attached by|has watchers|"+
			"exclusive lock|reservation conflict|in use by another*node|in use by another*host|already*on another node|still mounted on*node"),
		says(api.CauseFilesystemDamaged, "fsck*found errors|xfs_repair|structure needs cleaning|unexpected inconsistency|run fsck manually|"+
			"can't read superblock|bad magic number|superblock*corrupt|filesystem*corrupt|file system*corrupt|metadata corruption|open_ctree failed"),
		says(api.CauseMountBlocked, "an operation with the given volume|operation*already exists|operation*already in progress|"+
			"operation*is pending|already mounted|mount point busy|device or resource busy|target is busy|apparently in use by the system|"+
			"transport endpoint is not connected|mkdir*file exists"),
		says(api.CauseWrongZone, "nodeaffinity check failed"),
		says(api.CauseOwnershipChangeSlow, "setting volume ownership|volumepermissionchangeinprogress"),
		hints(api.CauseFilesystemDamaged, "bad superblock on /dev/"),
		hints(api.CauseMountBlocked, "code = deadlineexceeded|code = aborted"),
	}
}

func schedulingRows() []row {
	return []row{
		says(api.CauseClaimDeleting, "persistentvolumeclaim*is being deleted|pvc is being deleted"),
		says(api.CauseVolumeMissing, "bound to non-existent|persistentvolume x not found"),
		says(api.CausePodSpecError, "persistentvolumeclaim x not found|persistentvolumeclaims *not found|was not created for pod"),
		says(api.CauseClaimUnbound, "unbound*persistentvolumeclaim|persistentvolumeclaim is not bound|pvc is not bound|"+
			"find available persistent volumes to bind|did not have enough free storage|waiting for ephemeral volume controller|binding volumes:"),
		says(api.CauseClaimShared, "readwriteoncepod|had no available disk|nodiskconflict"),
		says(api.CauseAttachLimit, "exceed max volume count|maxvolumecount|volumeattachmentlimitexceeded"),
		says(api.CauseWrongZone, "volume node affinity conflict|match persistentvolume's node affinity|no available volume zone|"+
			"novolumezoneconflict|satisfy plugin(s) [volumebinding]"),
	}
}

func otherRows() []row {
	return []row{
		says(api.CauseUnmountStuck, "unmountvolume*failed|unmountdevice failed|unmapvolume*failed|nodeunstagevolume*fail|"+
			"nodeunpublishvolume*fail|umount*busy|is still mounted by other references|cannot detach volume because it is still mounted"),
		says(api.CauseNodeDown, "nodenotready|node is not ready|kubelet stopped posting node status|nodestatusunknown|nodelost|is unresponsive"),
		says(api.CauseNodeGone, "node no longer exists|does not exist in the cloud provider|deletionbypodgc"),
		says(api.CauseAttachStuck, "nodewithimpairedvolumes"),
		says(api.CauseClaimUnbound, "provisioningfailed|failed to provision volume|waiting for a volume to be created|"+
			"no persistent volumes available|storageclass*not found"),
		says(api.CauseNotAVolumeProblem, "crashloopbackoff|back-off restarting failed container|imagepullbackoff|errimagepull|"+
			"failed to pull image|invalidimagename|createcontainerconfigerror|failedcreatepodsandbox|failed to create pod sandbox|"+
			"insufficient cpu|insufficient memory"),
	}
}
