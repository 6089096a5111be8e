<?xml version="1.0"?>
<allocations>
  <defaultQueueSchedulingPolicy>DRF</defaultQueueSchedulingPolicy>
  <queueMaxAppsDefault>50</queueMaxAppsDefault>
  <queueMaxAMShareDefault>0.3</queueMaxAMShareDefault>
  <defaultMinSharePreemptionTimeout>60</defaultMinSharePreemptionTimeout>
  <defaultFairSharePreemptionTimeout>300</defaultFairSharePreemptionTimeout>
  <defaultFairSharePreemptionThreshold>0.6</defaultFairSharePreemptionThreshold>
  <userMaxAppsDefault>5</userMaxAppsDefault>

  <queue name="production">
    <weight>3</weight>
    <minResources>8192 mb, 8 vcores</minResources>
    <minSharePreemptionTimeout>10</minSharePreemptionTimeout>
    <!-- Nightly jobs run one after another. -->
    <queue name="etl">
      <schedulingPolicy>fifo</schedulingPolicy>
      <maxRunningApps>2</maxRunningApps>
      <maxAMShare>-1.0</maxAMShare>
    </queue>
  </queue>
  <pool name="études" type="parent">
    <maxResources>memory-mb=65536, vcores=32</maxResources>
    <fairSharePreemptionTimeout>600</fairSharePreemptionTimeout>
    <fairSharePreemptionThreshold>0.25</fairSharePreemptionThreshold>
  </pool>

  <user name="reports">
    <maxRunningApps>1</maxRunningApps>
  </user>
</allocations>
